"""A small local language model at the table: python examples/language_model.py [MODEL] [GAMES] [TOKENS]

MODEL is a chat model's name on the Hugging Face Hub, or a folder. It needs `pip install transformers torch`.
TOKENS is the longest reply: one that is cut off states no move, and a model that reasons needs thousands.
Stop it at any time: the same command goes on from its transcript.
"""

import sys
from pathlib import Path

from transformers import pipeline

import sevens_env


def main(
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", games: str = "40", tokens: str = "512"
) -> sevens_env.Result:
    chat = pipeline("text-generation", model, dtype="float32")

    def ask(prompt: str) -> str:
        answer = chat([{"role": "user", "content": prompt}], max_new_tokens=int(tokens), do_sample=False)
        return answer[0]["generated_text"][-1]["content"]

    # One call at a time, since the model runs here. For a hosted model, raise `concurrency`.
    name = f"{model}, {tokens} tokens"
    agent = sevens_env.text_agent(ask, name=name, concurrency=1, transcript=f"{Path(model).name}.jsonl")
    return sevens_env.evaluate(agent, "heuristic", games=int(games), reduce_luck=True)[0]


if __name__ == "__main__":
    result = main(*sys.argv[1:])
    print(result, f"{result.illegal_reply_rate:.1%} of its replies named no legal move.", sep="\n")
