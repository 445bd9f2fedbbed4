"""Words too common to say what a text is about."""

_ENGLISH = """
a about am an and are as at be been being but by can could did do does doing for from had has have
having he her hers him his how i if in into is it its me my of on or our ours she should so than
that the their theirs them then there these they this those to us was we were what when where which
who whom whose why will with would you your yours
"""
_CHINESE = "的 了 吗 呢 吧 啊 呀 是 在 和 我 你 他 她 它 们 这 那 什 么 什么 怎么 我们 你们 他们"
_JAPANESE = "の は が を に で と も か です ます"

STOP_WORDS = frozenset(f"{_ENGLISH} {_CHINESE} {_JAPANESE}".split())
