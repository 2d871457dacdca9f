"""Each vendor's wire format: the published rules that a request must keep, and the shape of a reply."""

import json
import re
from functools import partial

SIGNATURE = "c2lnbmVkIGJ5IHRoZSB2ZW5kb3I="
ROUTED_REASONING = [{"type": "reasoning.encrypted", "data": SIGNATURE, "format": "google-gemini-v1", "index": 0}]
GEMINI_SKIP = {"skip_thought_signature_validator", "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="}
TOO_LONG = {
    "openai": "This model's maximum context length is 8192 tokens. Please reduce the length of the messages.",
    "anthropic": "prompt is too long: 210000 tokens > 200000 maximum",
    "gemini": "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
}


class Broken(Exception):
    """One of the vendor's rules."""


def require(condition, rule):
    if not condition:
        raise Broken(rule)


def check_openai(body, extra_fields=(), mistral=False):
    waiting, seen, last = [], set(), None
    require(body.get("tools") != [], "tools is empty")
    require("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
    for message in body["messages"]:
        known = {"role", "content", "tool_calls", "tool_call_id", "name", *extra_fields}
        require(set(message) <= known, f"fields {set(message)}")
        require("cache_control" not in json.dumps(message), "cache_control is unknown")
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "a result without its call")
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, "a call without its result")
            require(message.get("content") or message.get("tool_calls"), "an empty message")
        require(not (mistral and last == "tool" and message["role"] == "user"), "user after tool")
        for call in message.get("tool_calls", ()):
            require(re.fullmatch(r"[A-Za-z0-9]{9}" if mistral else r".{1,40}", call["id"]), "a call's id")
            require(call["id"] not in seen, "a repeated id")
            require(re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]), "a tool's name")
            waiting.append(call["id"])
            seen.add(call["id"])
        last = message["role"]
    require(not waiting, "a call without its result")


def check_anthropic(body):
    waiting, seen = set(), set()
    require(body["max_tokens"] and body["messages"][0]["role"] == "user", "the first message is the user's")
    require(json.dumps(body).count('"cache_control"') <= 4, "too many cache marks")
    for message in body["messages"]:
        blocks = message["content"]
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        require(blocks, "an empty message")
        require({block.get("tool_use_id") for block in blocks[: len(waiting)]} == waiting, "results come first")
        require(sum(block["type"] == "tool_result" for block in blocks) == len(waiting), "a result without its call")
        waiting = set()
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), "an empty text block")
            require(block["type"] != "thinking" or block["signature"] == SIGNATURE, "an invalid signature")
            if block["type"] == "tool_use":
                require(re.fullmatch(r"[\w-]+", block["id"]) and block["id"] not in seen, "a call's id")
                require(isinstance(block["input"], dict) and "tools" in body, "a call's input")
                waiting.add(block["id"])
                seen.add(block["id"])
    require(not waiting, "a call without its result")


def check_gemini(body):
    waiting, last = [], None
    for content in body["contents"]:
        parts = [{re.sub("_(.)", lambda m: m[1].upper(), k): v for k, v in part.items()} for part in content["parts"]]
        require(parts, "no parts")
        require([p["functionResponse"]["name"] for p in parts if "functionResponse" in p] == waiting, "results")
        calls = [part for part in parts if "functionCall" in part]
        if calls:
            require(last == "user", "a call follows the user or a result")
            require(calls[0].get("thoughtSignature") in {SIGNATURE, *GEMINI_SKIP}, "a call lacks its signature")
        waiting, last = [part["functionCall"]["name"] for part in calls], content.get("role", "user")
    require(not waiting, "a call without its result")


def reply_openai(text, ids, **more):
    function = {"name": "run_shell", "arguments": '{"command": "ls"}'}
    message = {"role": "assistant", "content": text} | more
    if ids:
        message["tool_calls"] = [{"id": f"{n:09d}", "type": "function", "function": function} for n in ids]
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": choices, "usage": usage}


def reply_anthropic(text, ids):
    blocks = [{"type": "thinking", "thinking": "mulling", "signature": SIGNATURE}, {"type": "text", "text": text}]
    blocks += [
        {"type": "tool_use", "id": f"toolu_{n:040}", "name": "run_shell", "input": {"command": "ls"}} for n in ids
    ]
    head = {"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "end_turn"}
    return head | {"content": blocks if text else [], "usage": {"input_tokens": 1000, "output_tokens": 100}}


def reply_gemini(text, ids):
    calls = [{"functionCall": {"name": "run_shell", "args": {"command": "ls"}}} for _ in ids]
    if calls:
        calls[0]["thoughtSignature"] = SIGNATURE
    content = {"role": "model", "parts": [{"text": text}, *calls] if text else []}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
    return {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


def check_mistral(body):
    check_openai(body, mistral=True)


def reply_mistral(text, ids):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "mulling"}]}
    return reply_openai(text, ids, content=[thinking, {"type": "text", "text": text}])


def check_deepseek(body):
    check_openai(body, ["reasoning_content"])
    require(body["model"] in ("deepseek-flash", "deepseek-v4-pro"), "the model's name")
    require("tool_choice" not in body, "thinking mode does not support tool_choice")
    require(all("reasoning_content" in m for m in body["messages"] if m.get("tool_calls")), "reasoning goes back")


def check_openrouter(body):
    check_openai(body, ["reasoning_details"])
    own = [m for m in body["messages"] if m.get("tool_calls") and m["content"] == "from openrouter"]
    require(all(m.get("reasoning_details") == ROUTED_REASONING for m in own), "reasoning details go back")


def check_bedrock(body):
    waiting, last = [], "assistant"
    for message in body["messages"]:
        blocks = message["content"]
        require(message["role"] != last and blocks, "the roles alternate, from the user's")
        require([b["toolResult"]["toolUseId"] for b in blocks if "toolResult" in b] == waiting, "results")
        require(all(b["text"].strip() for b in blocks if "text" in b), "a blank text block")
        signed = [b["reasoningContent"]["reasoningText"] for b in blocks if "reasoningContent" in b]
        require(all(text.get("signature") == SIGNATURE for text in signed), "an invalid signature")
        waiting, last = [b["toolUse"]["toolUseId"] for b in blocks if "toolUse" in b], message["role"]
        require(all(re.fullmatch(r"[\w-]{1,64}", name) for name in waiting), "a call's id")
        require("toolConfig" in body or not waiting, "calls need toolConfig")


def reply_bedrock(text, ids):
    blocks = [{"reasoningContent": {"reasoningText": {"text": "mulling", "signature": SIGNATURE}}}, {"text": text}]
    blocks += [{"toolUse": {"toolUseId": f"tooluse_{n}", "name": "run_shell", "input": {"command": "ls"}}} for n in ids]
    usage = {"inputTokens": 1000, "outputTokens": 100, "totalTokens": 1100}
    return {"output": {"message": {"role": "assistant", "content": blocks}}, "stopReason": "end_turn", "usage": usage}


def check_ollama(body):
    require(body.get("truncate") is False, "unless told not to, it cuts a long prompt with no error")
    require(len(json.dumps(body)) // 4 <= body["options"].get("num_ctx", 4096), "what passes the window is dropped")
    for message in body["messages"]:
        require(isinstance(message.get("content", ""), str), "content is a string")
        require(not any(image.startswith("data:") for image in message.get("images", ())), "an image is bare base64")
        require(all(isinstance(c["function"]["arguments"], dict) for c in message.get("tool_calls", ())), "arguments")


def reply_ollama(text, ids):
    calls = [{"function": {"name": "run_shell", "arguments": {"command": "ls"}}} for _ in ids]
    message = {"role": "assistant", "content": text, "thinking": "mulling"} | ({"tool_calls": calls} if ids else {})
    counts = {"prompt_eval_count": 1000, "eval_count": 100}
    return {"model": "m", "message": message, "done": True, "done_reason": "stop"} | counts


def check_subscription(body):
    require("max_output_tokens" not in body, "Unsupported parameter: max_output_tokens")
    require(body["stream"] and body["store"] is False and body["instructions"], "it streams, and stores nothing")
    require(all(item.get("role") != "system" for item in body["input"]), "system messages are not allowed")
    require(
        all(i.get("encrypted_content") == SIGNATURE for i in body["input"] if i.get("type") == "reasoning"), "signed"
    )
    calls, results = (
        [item["call_id"] for item in body["input"] if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    require(calls == results and all(len(name) <= 64 for name in calls), "each call has its result")


def reply_subscription(text, ids):
    """Events of the Responses API. The last one's output is empty, as the subscription's is."""
    content = [{"type": "output_text", "text": text, "annotations": []}]
    call = {"type": "function_call", "status": "completed", "name": "run_shell", "arguments": '{"command": "ls"}'}
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE},
        {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content},
        *(call | {"id": f"fc_{n}", "call_id": f"call_{n}"} for n in ids),
    ]
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    events = [{"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items)]
    return [*events, {"type": "response.completed", "response": response | {"output": [], "usage": usage}}]


def as_events(reply):
    """A whole reply as the events of a stream."""
    if isinstance(reply, list):
        return reply
    if "candidates" in reply:
        return [reply]
    if "choices" in reply:
        message, head = reply["choices"][0]["message"], reply | {"object": "chat.completion.chunk", "usage": None}
        deltas = [{"tool_calls": [call | {"index": n}]} for n, call in enumerate(message.pop("tool_calls", ()))]
        choices = [*({"delta": delta} for delta in [message, *deltas]), {"delta": {}, "finish_reason": "stop"}]
        last = head | {"choices": [], "usage": reply["usage"]}
        return [*(head | {"choices": [choice | {"index": 0}]} for choice in choices), last]
    events = [{"type": "message_start", "message": reply | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(reply["content"]):
        fields = [name for name in ("thinking", "signature", "text") if name in block]
        deltas = [{"type": f"{name}_delta", name: block[name]} for name in fields]
        deltas = deltas or [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        start = block | (dict.fromkeys(fields, "") or {"input": {}})
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    return [*events, end, {"type": "message_stop"}]


FORMATS = {
    "openai": (check_openai, reply_openai),
    "anthropic": (check_anthropic, reply_anthropic),
    "gemini": (check_gemini, reply_gemini),
    "vertex": (check_gemini, reply_gemini),
    "mistral": (check_mistral, reply_mistral),
    "deepseek": (check_deepseek, partial(reply_openai, reasoning_content="mulling")),
    "openrouter": (check_openrouter, partial(reply_openai, reasoning="mulling", reasoning_details=ROUTED_REASONING)),
    "groq": (partial(check_openai, extra_fields=["reasoning"]), partial(reply_openai, reasoning="mulling")),
    "bedrock": (check_bedrock, reply_bedrock),
    "ollama": (check_ollama, reply_ollama),
    "chatgpt": (check_subscription, reply_subscription),
}
