"""The terms that recur on the pages, in English and Chinese."""

import locale
import os
import re
from collections.abc import Mapping
from typing import Any

from mtattn.text.bilingual import UNITS, Bilingual
from mtattn.text.languages import Language, tag_of_code

_TERMS = {
    **{name: unit.zh for name, unit in UNITS.items()},
    "sentences joined": "句拼接",
    "sentences": "句数",
    "inputs": "输入数",
    "system": "系统",
    "Step": "步数",
    "all": "全部",
    "exact match": "完全匹配率",
    "parameters": "参数量",
    "training": "训练用时",
    "cut off": "被截断",
    "cost": "代价",
    "p-value": "p 值",
    "AER": "对齐错误率",
    "95% interval": "95% 区间",
    "length ratio": "长度比",
    "dropped": "丢掉的句子",
    "dropped, difference": "丢句比例的差距",
    "Sentences dropped (%)": "丢掉的句子（%）",
    "Position in the translation (%)": "在译文中的位置（%）",
    "Next token right (%)": "下一个词元的正确率（%）",
    "dev score": "开发集分数",
    "dev loss": "开发集损失",
    "queries": "查询",
    "keys": "键",
    "values": "值",
    "projected queries": "投影后的查询",
    "projected keys": "投影后的键",
    "history": "历史",
    "pairs": "配对",
    "scores": "评分",
    "mask": "掩码",
    "weights": "权重",
    "context": "上下文",
    "state": "状态",
    "self attention": "自注意力",
    "next tokens": "下一个词元",
    "probability": "概率",
    "cross-attention": "交叉注意力",
    "encoder self-attention": "编码器自注意力",
    "decoder self-attention": "解码器自注意力",
}
_PATTERNS = {
    r"\blayer (\d+)": r"第 \1 层",
    r"\bhead (\d+)": r"第 \1 个头",
    r"^over (.*)": r"与 \1 的差距",
    r"(.*) if split$": r"拆句后的 \1",
}


def term(english: str) -> Bilingual:
    chinese = english
    for pattern, replacement in _PATTERNS.items():
        chinese = re.sub(pattern, replacement, chinese)
    return Bilingual(english, _TERMS.get(english, chinese))


def notebook_language() -> str:
    """A notebook runs none of our scripts, so it cannot offer a choice as the pages do."""
    name = os.environ.get("MTATTN_LANGUAGE") or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def language_name(language: Language) -> Bilingual:
    import langcodes

    if not tag_of_code(language.tag):
        return Bilingual(language.tag, language.tag)
    return Bilingual(*map(langcodes.Language.get(language.tag).display_name, ("en", "zh")))


def is_transformer(settings: Mapping[str, Any]) -> bool:
    return settings.get("model.encoder") == settings.get("model.decoder") == "self-attention"


def model_description(settings: Mapping[str, Any]) -> Bilingual:
    """Nothing for a system whose insides are unknown."""
    if "model.attention" not in settings:
        return Bilingual("", "")
    own = Bilingual("Its attention is a class of the user's own.", "它的注意力是用户自己写的类。")
    kind = _KINDS.get(settings["model.attention"], own)
    if not is_transformer(settings):
        return kind
    return Bilingual(
        f"A Transformer: its words also attend to each other, in place of being read in turn. {kind.en}",
        f"Transformer：句中的词不是依次读入，而是彼此做注意力。{kind.zh}",
    )


_KINDS = {
    "none": Bilingual(
        "No attention: it writes from one summary of the source.", "没有注意力：只凭原文的一个摘要来写。"
    ),
    "additive": Bilingual(
        "A small network decides which source words to look at.", "由一个小网络决定看原文的哪些词。"
    ),
    "dot": Bilingual(
        "It looks at the source words whose vectors match its own.", "看向量与自身最相符的那些原文词。"
    ),
    "multi-head": Bilingual(
        "Several heads look at the source at once, each in its own way.", "几个头同时看原文，各看各的。"
    ),
    "local": Bilingual("It looks near the place where it looked last.", "在上一次看的位置附近接着看。"),
    "linear": Bilingual(
        "It folds the source into a table of fixed size, and looks in that.",
        "把原文折叠成大小固定的表，再从中查找。",
    ),
}
