"""Runs a model with and without Einkorn's kernels: checks that they agree, then times generation and a training step."""

import argparse
import statistics
import time

import torch
from swap import swap
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXT = "Einkorn is one of the oldest kinds of wheat. Farmers first grew it some ten thousand years ago, when"
TOLERANCE = 1e-3
"""Of the largest magnitude in each tensor, in float32."""


def generate(model, prompt, count):
    mask = torch.ones_like(prompt)
    return model.generate(
        prompt, attention_mask=mask, min_new_tokens=count, max_new_tokens=count, do_sample=False, pad_token_id=0
    )


def train(model, batch):
    """One step of gradient descent. The model stays in eval mode, since dropout would make the two differ."""
    model.zero_grad()
    result = model(batch, labels=batch, use_cache=False)
    result.loss.backward()
    torch.optim.SGD(model.parameters(), lr=1e-5).step()
    return result


def distance(got, want):
    return float((got.detach() - want.detach()).abs().max() / want.detach().abs().max())


def check(plain, ours, prompt, batch, count):
    tokens = [generate(model, prompt, count) for model in (plain, ours)]
    assert torch.equal(*tokens), "greedy generation gave other tokens"
    want, got = train(plain, batch), train(ours, batch)
    pairs = zip(ours.parameters(), plain.parameters(), strict=True)
    logits, gradients = distance(got.logits, want.logits), max(distance(a.grad, b.grad) for a, b in pairs)
    print(f"Same {count} tokens. Largest relative difference: logits {logits:.1e}, gradients {gradients:.1e}.")
    assert max(logits, gradients) < TOLERANCE
    return tokens[1][0]


def race(title, models, work, rounds):
    """The models take turns, so that a drift in the machine's speed meets both."""
    seconds = [[] for _ in models]
    for _ in range(rounds):
        for model, samples in zip(models, seconds, strict=True):
            start = time.perf_counter()
            work(model)
            if model.device.type == "cuda":
                torch.cuda.synchronize()
            samples.append(time.perf_counter() - start)
    plain, ours = map(statistics.median, seconds)
    print(f"{title}: unchanged {plain * 1000:.0f} ms, Einkorn {ours * 1000:.0f} ms, {plain / ours:.2f} times as fast.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="openai-community/gpt2", help="a name on the Hub, or a folder")
    parser.add_argument("--device", default="cpu", help="cuda, for a package that was built for a GPU")
    parser.add_argument("--tokens", type=int, default=32, help="how many to generate")
    parser.add_argument("--length", type=int, default=256, help="of the sequence to train on")
    parser.add_argument("--rounds", type=int, default=3, help="of timing; 0 only checks")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    plain, ours = (
        AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).to(options.device) for _ in range(2)
    )
    swap(ours)
    prompt = tokenizer(TEXT, return_tensors="pt").input_ids.to(options.device)
    batch = prompt.repeat(1, options.length)[:, : options.length]
    print(tokenizer.decode(check(plain, ours, prompt, batch, options.tokens)))
    if options.rounds > 0:
        race(
            f"{options.tokens} tokens",
            (plain, ours),
            lambda model: generate(model, prompt, options.tokens),
            options.rounds,
        )
        race(f"A step on {options.length} tokens", (plain, ours), lambda model: train(model, batch), options.rounds)


if __name__ == "__main__":
    main()
