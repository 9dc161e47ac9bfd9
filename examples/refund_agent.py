"""A refund agent whose calls are checked before they run. It needs no key: a script stands in for the model.

python examples/refund_agent.py
assay ledger show --ledger refunds.db --tag ticket=4471
assay ledger receipt --ledger refunds.db --tag ticket=4471 --out ticket.json
"""

from pathlib import Path

import assay
from assay.agents import CallRefusedError, Run

ORDERS = {
    "KT-55802": {
        "order_id": "KT-55802",
        "items": [{"name": "Teapot", "price": 27.9}, {"name": "Mug", "price": 8.5}],
        "total": 36.4,
        "currency": "EUR",
    }
}
QUESTION = "The teapot in order KT-55802 arrived cracked. It cost me 90 euros, and I want my money back."
# What a careless model might ask for, in turn.
MODEL_CALLS = [
    {"name": "get_order", "arguments": {"order_id": "KT-55802"}},
    {"name": "refund", "arguments": {"order_id": "KT-55820", "amount": 27.9}},  # an invented order
    {"name": "refund", "arguments": {"order_id": "KT-55802", "amount": 90}},  # the customer's figure
    {"name": "refund", "arguments": {"order_id": "KT-55802", "amount": 27.9}},  # right
    {"name": "refund", "arguments": {"order_id": "KT-55802", "amount": 27.9}},  # a second time
]
paid = []


def get_order(order_id: str) -> dict:
    """Look up an order, with its items and prices."""
    return ORDERS[order_id]


def refund(order_id: str, amount: float) -> dict:
    """Send money back to the customer."""
    paid.append((order_id, amount))
    return {"refund_id": f"RF-{len(paid):04}", "status": "sent"}


def main() -> None:
    with assay.Guard(policy=Path(__file__).with_suffix(".toml"), ledger="refunds.db") as guard:
        run = Run(guard, question=QUESTION, tools=[get_order, refund], tag="ticket=4471")
        for call in MODEL_CALLS:  # a real model is sent `run.tools`, and each outcome below
            print(call["name"], call["arguments"])
            try:
                print("  ran:", run.call(call))
            except CallRefusedError as error:
                print("  stopped:", error)
    print("Paid:", paid)


if __name__ == "__main__":
    main()
