from palace import startup

startup.prepare()

from palace.demo.furnishing import furnish  # noqa: E402

furnish()
