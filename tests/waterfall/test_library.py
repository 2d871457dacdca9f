"""What is asked of LiteLLM's private parts. A release that moves one of them fails here."""

import threading

import pytest

from shmobster.waterfall.library import load_library

FORMATS = ["openai", "anthropic", "gemini"]


@pytest.mark.parametrize("name", FORMATS)
async def test_a_call_goes_through_litellm_and_past_its_logging(falls, monkeypatch, name):
    litellm = load_library().litellm
    from litellm.litellm_core_utils.litellm_logging import Logging

    reached = []

    def watch(owner, method):
        real = getattr(owner, method)
        monkeypatch.setattr(owner, method, lambda *args, **options: reached.append(method) or real(*args, **options))

    watch(litellm, "acompletion")
    for method in ("pre_call", "post_call", "response_cost_calculator", "success_handler", "async_success_handler"):
        watch(Logging, method)
    await falls.use(name)
    assert await falls.who() == name
    await falls.restart()
    assert reached == ["acompletion"]
    assert falls[name].headers["User-Agent"].startswith("litellm/")


@pytest.mark.parametrize(("name", "in_place"), [*((name, True) for name in FORMATS), ("mistral", False)])
async def test_only_a_request_that_never_waits_is_built_without_a_thread(falls, monkeypatch, name, in_place):
    main, threads = load_library().litellm.main, set()
    real = main.get_optional_params
    monkeypatch.setattr(
        main, "get_optional_params", lambda **given: threads.add(threading.get_ident()) or real(**given)
    )
    await falls.use(name)
    assert await falls.who() == name
    assert (threads == {threading.get_ident()}) is in_place


def test_the_tokenizer_that_vendors_are_handed_is_the_lazy_one_and_works():
    tokenizer = load_library().litellm.main._get_encoding()
    assert type(tokenizer).__name__ == "_LazyTokenizer"
    assert tokenizer.decode(tokenizer.encode("plums")) == "plums"
