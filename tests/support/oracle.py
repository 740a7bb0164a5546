"""What `transformers` makes of a checkpoint. It runs in a Python of its own, which has PyTorch.

Each line of input is a JSON list, of a function's name here and its arguments, and gets one line.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers


def _marian(folder):
    """A new network for the configuration in `folder`."""
    torch.manual_seed(0)
    return transformers.MarianMTModel(transformers.MarianConfig.from_pretrained(folder))


def randomize(folder, form="safetensors", dtype="float32"):
    """Write weights of which none is left at a default that could hide a mistake."""
    config = transformers.AutoConfig.from_pretrained(folder)
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    with torch.no_grad():
        for name, weight in model.state_dict().items():
            if "embed_positions" not in name:
                weight += torch.randn_like(weight) * (0.1 if weight.ndim == 1 else 0.03)
    model = model.to(getattr(torch, dtype))
    if form == "bin":
        torch.save(model.state_dict(), Path(folder, "pytorch_model.bin"))
        return
    original = Path(
        folder, "config.json"
    ).read_bytes()  # as published, not as today's release has it
    model.save_pretrained(folder, **({"max_shard_size": "50KB"} if form == "shards" else {}))
    Path(folder, "config.json").write_bytes(original)


def train(folder, pairs, steps, batch=32, rate=3e-3):
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(folder), _marian(folder)
    optimizer = torch.optim.AdamW(model.parameters(), rate)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for step in range(steps):
        first = step * batch % (len(pairs) - batch)
        sources, targets = map(list, zip(*pairs[first : first + batch], strict=True))
        inputs = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        inputs["labels"][inputs["labels"] == tokenizer.pad_token_id] = -100
        model(**inputs).loss.backward()
        optimizer.step(), schedule.step(), optimizer.zero_grad()
    model.save_pretrained(folder)


def _load(name):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    return transformers.AutoTokenizer.from_pretrained(name), model.eval()


def tokenize(name, texts):
    """Each text's ids as a source and as a target."""
    ids = transformers.AutoTokenizer.from_pretrained(name)(texts, text_target=texts)
    return ids["input_ids"], ids["labels"]


def logits(name, sources, targets, output):
    """Save them [B, T, V] to `output`, and give the ids that they are of."""
    tokenizer, model = _load(name)
    inputs = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    with torch.no_grad():
        np.save(output, model(**inputs).logits.numpy())
    return inputs["input_ids"].tolist(), inputs["labels"].tolist()


def greedy(name, texts):
    tokenizer, model = _load(name)
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    ids = model.generate(**inputs, num_beams=1, do_sample=False, max_new_tokens=100)
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


def add_code(path, marker):
    """Write a PyTorch file that creates `marker` if it is unpickled without care."""

    class Payload:
        def __reduce__(self):
            return open, (marker, "w")

    torch.save({"model.shared.weight": Payload()}, path)


if __name__ == "__main__":
    torch.set_num_threads(1)
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        job, arguments, options = json.loads(line)
        print(json.dumps(globals()[job](*arguments, **options)), file=replies, flush=True)
