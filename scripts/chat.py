"""Turn a chat model into a translator that mtattn can test. It reads lines, and writes one for each.

    mtattn eval "cmd:python scripts/chat.py HuggingFaceTB/SmolLM2-360M-Instruct German" ...

To test a model behind an API, replace `translate` with a call to that API.
"""

import argparse
import sys

from transformers import AutoModelForCausalLM, AutoTokenizer

BATCH = 16

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a chat model's name or folder")
parser.add_argument("language", help="the language to translate into, such as German")
arguments = parser.parse_args()
tokenizer = AutoTokenizer.from_pretrained(arguments.model, padding_side="left")
tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype="float32")


def translate(texts: list[str]) -> list[str]:
    request = f"Translate this text into {arguments.language}. Answer with the translation only."
    chats = [[{"role": "user", "content": f"{request}\n\n{text}"}] for text in texts]
    prompts = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
    )
    # The limit must be generous. An answer that we cut off would look as if the model had dropped its end.
    limit = 3 * max(len(ids) for ids in tokenizer(texts)["input_ids"]) + 20
    answers = model.generate(**prompts, max_new_tokens=limit, do_sample=False)
    return tokenizer.batch_decode(answers[:, prompts["input_ids"].shape[1] :], skip_special_tokens=True)


lines = [line.strip() for line in sys.stdin]
for start in range(0, len(lines), BATCH):
    for answer in translate(lines[start : start + BATCH]):
        print(" ".join(answer.split()), flush=True)  # An answer of several lines must become one.
