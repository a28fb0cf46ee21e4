"""Runs a model with and without Einkorn's kernels, checks that they agree, and times generation and training."""

import argparse
import copy
import statistics
import time

import torch
from swap import align, swap
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPT = "Einkorn is one of the oldest kinds of wheat. Farmers first grew it some ten thousand years ago, when"
# A text that repeats is predicted so surely that its gradients are mostly rounding, in any float32 model.
TEXT = (
    f"{PROMPT} villages began to store their harvests. Each of its spikelets holds a single grain, wrapped in a husk "
    "that threshing does not remove. The plant yields little, but it puts up with thin soil and dry summers, so it "
    "stayed in the hills long after richer crops had taken the plains. Bakers find its dough sticky and slow to rise. "
    "They still like the yellow crumb and the taste of nuts, and a few mills now grind it again for them. Breeders "
    "study it too, since its small genome carries resistance to diseases that trouble modern bread wheat."
)
TRAINED_TOKENS = 128
TOLERANCE = 1e-3
"""As a share of the largest magnitude in each tensor."""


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


def exact_step(model, batch):
    """The logits and gradients of the unchanged model in float64. Its own loss would round the logits to float32."""
    wide = copy.deepcopy(model).double()
    logits = wide(batch, use_cache=False).logits
    torch.nn.functional.cross_entropy(logits[0, :-1], batch[0, 1:]).backward()
    return logits.detach(), [parameter.grad.float() for parameter in wide.parameters()]


def check(plain, ours, prompt, batch, count):
    tokens = [generate(model, prompt, count) for model in (plain, ours)]
    assert torch.equal(*tokens), "greedy generation gave other tokens"
    print(f"Both generate the same {count} tokens.")
    logits, gradients = exact_step(plain, batch)
    for name, model in (("unchanged", plain), ("Einkorn", ours)):
        errors = (
            distance(train(model, batch).logits, logits),
            max(map(distance, (p.grad for p in model.parameters()), gradients)),
        )
        print(f"Error against float64, {name}: logits {errors[0]:.1e}, gradients {errors[1]:.1e}.")
    assert max(errors) < TOLERANCE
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
    parser.add_argument("--rounds", type=int, default=3, help="of timing; 0 only checks")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    plain, ours = (
        AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).to(options.device) for _ in range(2)
    )
    align(plain)
    swap(ours)
    prompt, text = (tokenizer(each, return_tensors="pt").input_ids.to(options.device) for each in (PROMPT, TEXT))
    batch = text[:, :TRAINED_TOKENS]
    print(tokenizer.decode(check(plain, ours, prompt, batch, options.tokens)))
    if options.rounds > 0:
        race(
            f"{options.tokens} tokens",
            (plain, ours),
            lambda model: generate(model, prompt, options.tokens),
            options.rounds,
        )
        race(f"A step on {batch.shape[1]} tokens", (plain, ours), lambda model: train(model, batch), options.rounds)


if __name__ == "__main__":
    main()
