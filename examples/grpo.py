"""GRPO on a small chat model: python examples/grpo.py [MODEL] [WARM_ROWS] [STEPS] [TEST_ROWS] [GAMES]

It needs `pip install trl peft`; HF_HUB_DISABLE_TELEMETRY=1 stops TRL's usage reports. So small a model
rarely states a legal move, which leaves GRPO little to compare. So it first copies the best moves.
"""

import sys
import tempfile

import numpy as np
import torch
from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import sevens_env

TOKENS, PROMPTS_A_STEP, REPLIES = 8, 4, 4
LINEAR = ["q_proj", "k_proj", "v_proj", "o_proj", "up_proj", "down_proj"]


def chat(prompt: str) -> list[dict[str, str]]:
    """From the hand on, which is a sixth of the tokens. With a GPU, keep the whole prompt."""
    brief = prompt[prompt.index("Your hand:") :]
    return [{"role": "system", "content": "You play Sevens."}, {"role": "user", "content": brief}]


@torch.no_grad()
def replies(model, tokenizer, prompts: list[str]) -> list[str]:
    found = []
    for start in range(0, len(prompts), 16):
        chats = list(map(chat, prompts[start : start + 16]))
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        written = model.eval().generate(**inputs, max_new_tokens=TOKENS, do_sample=False, use_cache=True)
        found += tokenizer.batch_decode(written[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    return found


def report(stage: str, model, tokenizer, rows: list[dict]) -> dict[str, float]:
    """An illegal reply loses what a random move does, since `text_agent` would play one."""
    columns = Dataset.from_list(rows).to_dict()
    rewards = np.array(sevens_env.move_rewards(replies(model, tokenizer, columns["prompt"]), **columns))
    at_random = np.array([max(values) - np.mean(values) for values in columns["values"]])
    lost = np.where(rewards > 0, 1 / rewards.clip(1e-9) - 1, at_random)
    margin = 1.96 * (lost - at_random).std() / len(rows) ** 0.5
    print(
        f"{stage}: {np.mean(rewards == 0):.1%} illegal replies in {len(rows)}; value lost {lost.mean():.4f}, "
        f"against {at_random.mean():.4f} at random (the gap is known to ±{margin:.4f})"
    )
    return {"illegal": float(np.mean(rewards == 0)), "lost": lost.mean(), "at_random": at_random.mean()}


def main(
    name: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    warm_rows: str = "800",
    steps: str = "16",
    test_rows: str = "300",
    games: str = "40",
) -> list[dict[str, float]]:
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
    layers = range(model.config.num_hidden_layers)  # only the last third learn, which saves half of the time
    adapters = LoraConfig(
        r=16, lora_alpha=32, target_modules=LINEAR, layers_to_transform=[*layers[-len(layers) // 3 :]]
    )
    model = get_peft_model(model, adapters)
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    rows = sevens_env.puzzles(count=int(warm_rows) + PROMPTS_A_STEP * int(steps), seed=0)
    rows = [row | {"prompt": chat(row["prompt"])} for row in rows]
    tests = sevens_env.puzzles(count=int(test_rows), seed=1)
    found = [report("before", model, tokenizer, tests)]

    with tempfile.TemporaryDirectory() as folder:
        shared = {"output_dir": folder, "use_cpu": True, "bf16": False, "activation_checkpointing": False}
        shared |= {"report_to": "none", "save_strategy": "no"}
        lessons = [
            {"prompt": row["prompt"], "completion": [{"role": "assistant", "content": f"Move: {best}"}]}
            for row in rows[: int(warm_rows)]
            for best in [row["moves"][np.argmax(row["values"])]]
        ]
        settings = SFTConfig(learning_rate=1e-3, num_train_epochs=1, warmup_steps=5, **shared)
        SFTTrainer(
            model, settings, train_dataset=Dataset.from_list(lessons), processing_class=tokenizer
        ).train()
        found.append(report("after the warm start", model, tokenizer, tests))

        settings = GRPOConfig(
            learning_rate=5e-5,
            max_steps=int(steps),
            per_device_train_batch_size=PROMPTS_A_STEP * REPLIES,
            num_generations=REPLIES,
            max_completion_length=TOKENS,
            **shared,
        )
        positions = Dataset.from_list(rows[int(warm_rows) :])
        GRPOTrainer(model, sevens_env.move_rewards, settings, positions, processing_class=tokenizer).train()
        found.append(report("after GRPO", model, tokenizer, tests))

    agent = sevens_env.text_agent(
        lambda prompt: replies(model, tokenizer, [prompt])[0], name="tuned", concurrency=1, retries=0
    )
    print(sevens_env.evaluate(agent, "heuristic", games=int(games), reduce_luck=True)[0])
    return found


if __name__ == "__main__":
    main(*sys.argv[1:])
