# yaml-language-server: $schema=shmobster.schema.json
# Edits apply within a second. ${NAME} reads the environment, so keep keys there and not in this file.

# `shmobster init` switches this on once both tokens are in the environment.
# slack:
#   bot_token: ${SLACK_BOT_TOKEN}
#   app_token: ${SLACK_APP_TOKEN}

# Slack member ids that may approve in every channel. An empty list means nobody.
trusted_users: []

# Model vendors in order: if one fails, the next answers. `shmobster init` fills an empty list from the
# usual key variables. Any LiteLLM model works:
#   - name: local
#     model: ollama_chat/qwen3
#     api_base: http://127.0.0.1:11434
waterfall: []
