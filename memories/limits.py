"""Sizes past which input is refused. docs/reference/limits.md states them."""

MEGABYTE = 1024 * 1024

TEXT_FILE_BYTES = 32 * MEGABYTE  # such a file is read into memory
CHAT_LOG_BYTES = 8192 * MEGABYTE  # such a file is streamed
CHAT_LINE_BYTES = 64 * MEGABYTE  # also one conversation of an export, with its images
ZIP_BYTES = 32768 * MEGABYTE  # the expanded size of the members that are read
ZIP_MEMBERS = 500_000
ZIP_RATIO = 500  # chats compress about tenfold, and only a ZIP bomb this much
REQUEST_BYTES = 16 * MEGABYTE
MODEL_REPLY_BYTES = 64 * MEGABYTE

COMMITS = 2000  # the newest of a repository, at each mining
FILES_OF_A_COMMIT = 500
PASSAGES_OF_A_COMMIT = 10

DOCUMENT_BYTES = 256 * MEGABYTE  # also a picture
NOTEBOOK_BYTES = 128 * MEGABYTE  # also a drawing; such a file is read into memory
RECORDING_BYTES = 2048 * MEGABYTE  # also the largest upload
DOCUMENT_TEXT_BYTES = 64 * MEGABYTE
DOCUMENT_PAGES = 10_000
PICTURE_PIXELS = 120_000_000
RECORDING_HOURS = 24
PARSER_BYTES = 2048 * MEGABYTE
PARSER_SECONDS = 60  # how long a parser may go without producing anything

NAME_CHARACTERS = 128
KEY_CHARACTERS = 255
DRAWER_CHARACTERS = 100_000
QUERY_CHARACTERS = 100_000
TURNS_PER_REQUEST = 10_000
RESULTS = 100
LINES_READ = 2000
DRAWERS_PER_REQUEST = 1000  # how many one request may cite or correct
REASON_CHARACTERS = 2000
MESSAGE_CHARACTERS = 6000
ENTITY_CHARACTERS = 500
BUDGET_TOKENS = 100_000
RULE_CHARACTERS = 300
