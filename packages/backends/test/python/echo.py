import os


class ArgumentError(ValueError):
    pass


def echo(**arguments):
    print("This must not reach the replies.")
    return arguments


def describe(first, second, params):
    second += 1
    return {"strides": first.stride(), "values": first.tolist(), "types": [type(x).__name__ for x in params.values()]}


def refuse():
    raise ArgumentError("x is wrong.")


def crash():
    os._exit(3)
