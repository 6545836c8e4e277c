"""Pages are in English and Chinese. Each sentence stands beside its translation; these terms recur."""

import locale
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from mtattn.text.languages import Language, tag_of_code

_TERMS = {
    "words": "词",
    "characters": "字",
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


class Words(NamedTuple):
    en: str
    zh: str


def term(english: str) -> Words:
    chinese = english
    for pattern, replacement in _PATTERNS.items():
        chinese = re.sub(pattern, replacement, chinese)
    return Words(english, _TERMS.get(english, chinese))


def notebook_language() -> str:
    """A notebook runs none of our scripts, so it cannot offer a choice as the pages do."""
    name = os.environ.get("MTATTN_LANGUAGE") or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def language_name(language: Language) -> Words:
    import langcodes

    if not tag_of_code(language.tag):
        return Words(language.tag, language.tag)
    return Words(*map(langcodes.Language.get(language.tag).display_name, ("en", "zh")))


def is_transformer(settings: Mapping[str, Any]) -> bool:
    return settings.get("model.encoder") == settings.get("model.decoder") == "self-attention"


def model_description(settings: Mapping[str, Any]) -> Words:
    """Nothing for a system whose insides are unknown."""
    if "model.attention" not in settings:
        return Words("", "")
    own = Words("Its attention is a class of the user's own.", "它的注意力是用户自己写的类。")
    kind = _KINDS.get(settings["model.attention"], own)
    if not is_transformer(settings):
        return kind
    return Words(
        f"A Transformer: its words also attend to each other, in place of being read in turn. {kind.en}",
        f"Transformer：句中的词不是依次读入，而是彼此做注意力。{kind.zh}",
    )


_KINDS = {
    "none": Words(
        "No attention: it writes from one summary of the source.", "没有注意力：只凭原文的一个摘要来写。"
    ),
    "additive": Words(
        "A small network decides which source words to look at.", "由一个小网络决定看原文的哪些词。"
    ),
    "dot": Words(
        "It looks at the source words whose vectors match its own.", "看向量与自身最相符的那些原文词。"
    ),
    "multi-head": Words(
        "Several heads look at the source at once, each in its own way.", "几个头同时看原文，各看各的。"
    ),
    "local": Words("It looks near the place where it looked last.", "在上一次看的位置附近接着看。"),
    "linear": Words(
        "It folds the source into a table of fixed size, and looks in that.",
        "把原文折叠成大小固定的表，再从中查找。",
    ),
}

METRICS = {
    "bleu": Words(
        "BLEU, from 0 to 100, measures how many runs of 1 to 4 words a translation shares with a reference "
        "translation. Higher is better.",
        "BLEU（0 到 100）衡量译文中连续 1 到 4 个词的片段有多少也出现在参考译文里，越高越好。",
    ),
    "chrf": Words(
        "chrF, from 0 to 100, measures how many runs of characters a translation shares with a reference "
        "translation. Higher is better.",
        "chrF（0 到 100）衡量译文中的连续字符片段有多少也出现在参考译文里，越高越好。",
    ),
    "exact": Words(
        "Exact match is the percentage of outputs that equal a reference. Higher is better.",
        "完全匹配率是与参考答案完全相同的输出所占的百分比，越高越好。",
    ),
    "cer": Words(
        "CER is the percentage of characters that must be changed to reach the reference. Lower is better.",
        "CER 是为得到参考答案而必须改动的字符所占的百分比，越低越好。",
    ),
    "wer": Words(
        "WER is the percentage of words that must be changed to reach the reference. Lower is better.",
        "WER 是为得到参考答案而必须改动的词所占的百分比，越低越好。",
    ),
}
