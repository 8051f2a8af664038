"""LangGraph. Each tool call interrupts the graph, which resumes once the call is decided."""

import sys
import uuid

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from pydantic import PositiveInt

from countersign import authorize, carry_out

# The graph resumes with a ticket for a decision. An allow that stood in a checkpoint would run again after a crash.
decisions = {}


def refund(order: str, cents: PositiveInt) -> str:
    """Refunds part or all of an order."""
    print("[refund]", order, cents)
    return f"Refunded {cents} cents on order {order}."


# On a resume this runs again from its first line, so the asking is done outside the graph.
@wrap_tool_call
def countersign(request, handler):
    call, decision = request.tool_call, None
    while not decision:
        ticket = interrupt({"tool": call["name"], "input": call["args"], "id": call["id"]})
        decision = decisions.pop(ticket, None)
    content = carry_out(decision, lambda args: handler(request.override(tool_call={**call, "args": args})).text)
    return ToolMessage(content, name=call["name"], tool_call_id=call["id"])


model = ChatOpenAI(model="gpt-5.6-luna", use_responses_api=True)
agent = create_agent(model, [refund], middleware=[countersign], checkpointer=InMemorySaver())

task = sys.argv[1] if len(sys.argv) > 1 else "Refund 12900 cents on order A-1042."
session = str(uuid.uuid4())
config = {"configurable": {"thread_id": session}}

result = agent.invoke({"messages": [{"role": "user", "content": task}]}, config)
while interrupts := result.get("__interrupt__"):
    # One at a time: an allow that waited for another call's answer could run after a pause.
    first, ticket = interrupts[0], str(uuid.uuid4())
    decisions[ticket] = authorize(**first.value, session=session)
    result = agent.invoke(Command(resume={first.id: ticket}), config)
print(result["messages"][-1].text)
