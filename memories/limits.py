"""Sizes past which input is refused. docs/inputs.md states them."""

MEGABYTE = 1024 * 1024

TEXT_FILE_BYTES = 32 * MEGABYTE  # read whole
CHAT_LOG_BYTES = 8192 * MEGABYTE  # streamed
CHAT_LINE_BYTES = 64 * MEGABYTE  # a line may hold images, which are dropped
REQUEST_BYTES = 16 * MEGABYTE

NAME_CHARACTERS = 128
KEY_CHARACTERS = 255
DRAWER_CHARACTERS = 100_000
QUERY_CHARACTERS = 100_000
TURNS_PER_REQUEST = 10_000
RESULTS = 100
