"""Guards against input that would give a plausible wrong number. Every job shares them.

A guard is a function named `require_...` that raises `InputError`. Its docstring gives the mistake
that it catches, its statistic and its threshold. Where the statistic has a known distribution, the
threshold is what healthy input crosses with the chance `false_alarms.FALSE_ALARM`. The other
thresholds are margins, which the healthy suites of tests/guards/test_false_alarms.py must pass.
"""
