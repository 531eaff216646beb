"""The Python state that a trace depends on.

`names` reads the names that code uses, `walk` follows them to objects, and leaves a guard from
`guards` for each variable, attribute and item on the way. A trace stands while its guards hold.

There are two kinds of `Walk`, since their users promise different things:

- `jit` never refuses a function, and lets its effects happen. Its `survey.Survey` is given all the
  code before the trace. To tell the arrays that only ops take from those that Python looks at,
  `flow` finds where each value goes, and `calls` what each call does with its arguments.
  `scull._closure` then picks the guards that matter.
- `scull.paddle.compile` must have eager mode's effects. Its `Reach` is given each line just before
  that runs, refuses what no guard can check, and undoes what the function has changed.
"""
