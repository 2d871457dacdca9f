"""Loads LiteLLM on first use, set up to fetch nothing and to log nothing."""

import gc
import logging
import os
import warnings
from functools import cache
from typing import Any

_ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # fetch nothing at import
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_MODE": "PRODUCTION",  # read no .env file
    "EXPERIMENTAL_OPENAI_BASE_LLM_HTTP_HANDLER": "true",  # the HTTP path of its other vendors, which is quicker
}


@cache
def load_litellm() -> Any:
    """Import LiteLLM. This takes seconds, so call it in a thread."""
    os.environ.update(_ENVIRONMENT)
    gc.disable()  # what is loaded lives for ever, so no collection need walk it, now or later
    try:
        import litellm
    finally:
        gc.freeze()
        gc.enable()
    litellm.suppress_debug_info = True
    litellm.drop_params = litellm.modify_params = True  # adapt a request to each model instead of raising
    litellm.disable_token_counter = True  # vendors report their own counts
    for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):  # its own handler would bypass the redactor
        logging.getLogger(name).disabled = True
    warnings.filterwarnings("ignore", module="pydantic")  # about LiteLLM's own types
    return litellm
