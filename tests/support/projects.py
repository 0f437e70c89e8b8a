"""Small broken projects that several tests share."""

MAKEFILE = "app: app.c\n\tcc -Wall -o app app.c\n"
WORKING_C = (
    '#include <stdio.h>\n\nint main(void) {\n    int sum = 2 + 3;\n    printf("%d\\n", sum);\n    return 0;\n}\n'
)
# No rule can know what was meant, so this takes a model.
BROKEN_C = WORKING_C.replace("2 + 3", "two + 3")
# With a test to vouch for it, the model's edit is no guess.
BROKEN_BUILD = {"Makefile": MAKEFILE + "test: app\n\ttest `./app` = 5\n", "app.c": BROKEN_C}


def fenced(code):
    return f"```\n{code.rstrip()}\n```"
