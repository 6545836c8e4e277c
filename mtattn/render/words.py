"""Pages are in English and Chinese. Each sentence stands beside its translation; these terms recur."""

from typing import NamedTuple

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
    "cross-attention": "交叉注意力",
    "encoder self-attention": "编码器自注意力",
    "decoder self-attention": "解码器自注意力",
}


class Words(NamedTuple):
    en: str
    zh: str


def term(english: str) -> Words:
    return Words(english, _TERMS.get(english, english.replace("layer ", "层 ").replace("head ", "头 ")))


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
