"""Where the standard libraries keep their names."""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType

# Asked in this order, so that of two modules with one name the more usual comes first.
_PYTHON_MODULES = (
    "typing collections collections.abc pathlib dataclasses datetime enum functools itertools contextlib abc io copy"
    " decimal fractions math random time textwrap operator types uuid heapq bisect statistics string tempfile"
    " threading queue concurrent.futures urllib.parse urllib.request unittest unittest.mock argparse configparser"
    " subprocess os.path warnings weakref pprint glob fnmatch numbers importlib"
).split()
NODE_MODULES = frozenset(
    "assert buffer child_process crypto events fs http https net os path readline stream url util zlib".split()
)
# gcc and clang name the header for much else. These are the usual names for which they do not.
C_HEADERS = {
    name: header
    for header, names in {
        "algorithm": "sort stable_sort find find_if count count_if reverse transform min_element max_element all_of"
        " any_of none_of remove_if unique copy copy_if fill for_each lower_bound upper_bound clamp",
        "numeric": "accumulate iota gcd lcm reduce inner_product",
        "sstream": "stringstream ostringstream istringstream",
        "fstream": "ifstream ofstream fstream",
        "iomanip": "setw setprecision setfill put_time",
        "stdexcept": "runtime_error invalid_argument out_of_range logic_error overflow_error",
        "limits": "numeric_limits",
        "functional": "function",
        "memory": "unique_ptr shared_ptr make_unique make_shared",
        "array": "array",
        "unistd.h": "read write close sleep usleep getpid fork getopt optarg optind access unlink isatty getcwd"
        " ssize_t",
        "fcntl.h": "open O_RDONLY O_WRONLY O_CREAT",
        "sys/stat.h": "stat mkdir S_ISDIR",
        "stdlib.h": "atoi atof strtol strtoul strtod qsort bsearch getenv rand srand EXIT_FAILURE EXIT_SUCCESS",
        "string.h": "strdup strtok strerror strstr strrchr strcspn",
        "strings.h": "strcasecmp strncasecmp",
        "ctype.h": "isdigit isalpha isalnum isspace toupper tolower",
        "math.h": "sqrt pow fabs floor ceil round isnan isinf M_PI NAN INFINITY HUGE_VAL",
        "float.h": "DBL_EPSILON DBL_MAX DBL_MIN DBL_DIG FLT_EPSILON FLT_MAX",
        "locale.h": "setlocale localeconv LC_ALL LC_NUMERIC",
        "errno.h": "errno EINVAL ENOENT ERANGE ENOMEM",
        "time.h": "time time_t clock strftime localtime clock_gettime",
        "stdint.h": "uint8_t uint16_t uint32_t uint64_t int8_t int16_t int32_t int64_t",
        "inttypes.h": "PRIu64 PRId64 PRIu32 PRIx64",
        "stdarg.h": "va_list va_start va_end",
        "assert.h": "assert",
        "pthread.h": "pthread_t pthread_create pthread_mutex_t",
    }.items()
    for name in names.split()
}


def is_python_module(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def python_homes(name: str) -> list[str]:
    return _python_index().get(name, [])


def python_has(module: str, name: str) -> bool:
    """Only a listed module is ever loaded."""
    return module in _PYTHON_MODULES and hasattr(import_module(module), name)


def _public_names(module: ModuleType) -> list[str]:
    """Without those that it has only imported for its own use."""
    if listed := getattr(module, "__all__", None):
        return list(listed)
    values = ((name, value) for name, value in vars(module).items() if not isinstance(value, ModuleType))
    return [name for name, value in values if getattr(value, "__module__", module.__name__) == module.__name__]


@cache
def _python_index() -> dict[str, list[str]]:
    homes: dict[str, list[str]] = {}
    for module in _PYTHON_MODULES:
        for name in _public_names(import_module(module)):
            homes.setdefault(name, []).append(module)
    # typing's aliases of these cannot make an instance.
    for name in import_module("collections").__all__:
        homes[name].sort(key=lambda module: module != "collections")
    return homes
