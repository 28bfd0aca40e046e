"""Answers questions with a chat model from Hugging Face, whose decoding steps go through the back end.

With --save, it only writes the workload of one such step, which needs no GPU and no weights.
"""

from __future__ import annotations

import argparse
from typing import Any

import torch
import transformers
import warpsmith.backend


def capture_step(name: str, batch: int, room: int) -> warpsmith.Workload:
    config = transformers.AutoConfig.from_pretrained(name)
    with torch.device("meta"), torch.no_grad():
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        cache, token = transformers.StaticCache(config, max_cache_len=room), torch.zeros(batch, 1, dtype=torch.long)
        step = {"attention_mask": torch.ones(batch, 1, 1, room, dtype=torch.bool), "past_key_values": cache}
        model(token, **step)  # the first call allocates the cache
    return warpsmith.capture(model, token, **step)


def answer(name: str, questions: list[str], tokens: int, room: int, options: dict[str, Any]) -> list[str]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    chats = [[{"role": "user", "content": question}] for question in questions]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
    if (length := prompts["input_ids"].shape[1]) + tokens > room:
        raise SystemExit(f"{length} tokens of prompt and {tokens} new ones need a larger --room than {room}")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16).cuda()

    # generate() reads the prompt in eager mode, and compiles the steps that follow.
    compiled = transformers.CompileConfig(
        backend="warpsmith", dynamic=False, mode=None, options=options | {"triton.cudagraphs": True}
    )
    cache = transformers.StaticCache(model.config, max_cache_len=room)
    ids = model.generate(
        **prompts.to(model.device), past_key_values=cache, compile_config=compiled, max_new_tokens=tokens
    )
    return list(tokenizer.batch_decode(ids[:, length:], skip_special_tokens=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="+", help="they are answered as one batch")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="its name, or a folder")
    parser.add_argument("--tokens", type=int, default=64, help="the most in an answer")
    parser.add_argument("--room", type=int, default=1024, help="the length of the cache")
    parser.add_argument("--corpus", default="warpsmith.db")
    parser.add_argument("--budget", default="120s", help="for tuning what the corpus lacks")
    parser.add_argument("--save", metavar="FOLDER")
    given = parser.parse_args()
    if given.save:
        workload = capture_step(given.model, len(given.questions), given.room)
        print(workload, f"Wrote {workload.save(given.save)}", sep="\n")
    elif not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU; only --save works without one")
    else:
        options = {"corpus": given.corpus, "budget": given.budget}
        print(*answer(given.model, given.questions, given.tokens, given.room, options), sep="\n\n")


if __name__ == "__main__":
    main()
