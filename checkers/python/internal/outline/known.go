package outline

import (
	"strings"
	"sync"
)

func setOf(words string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(words) {
			set[word] = true
		}
		return set
	})
}

// standard has the modules whose import does nothing that other code could notice: most of the standard library, and pytest.
var standard = setOf(`__future__ abc argparse array ast asyncio atexit base64 binascii bisect builtins bz2 calendar cmath cmd code codecs
	collections colorsys concurrent configparser contextlib contextvars copy copyreg csv ctypes dataclasses datetime decimal difflib dis
	doctest email encodings enum errno fcntl filecmp fnmatch fractions functools gc getopt getpass gettext glob graphlib gzip hashlib heapq
	hmac html http importlib inspect io ipaddress itertools json keyword linecache locale logging lzma marshal math mimetypes mmap msvcrt
	multiprocessing ntpath numbers operator optparse os pathlib pickle pkgutil platform posixpath pprint pwd pydoc queue random re reprlib
	resource runpy secrets select selectors shlex shutil signal site socket socketserver sqlite3 ssl stat statistics string struct
	subprocess sys sysconfig tarfile tempfile termios textwrap threading time timeit token tokenize tomllib traceback tty types typing
	unicodedata unittest urllib uuid warnings weakref webbrowser xml zipfile zlib zoneinfo
	annotationlib bdb cProfile codeop compileall compression curses dbm faulthandler fileinput ftplib grp imaplib mailbox netrc nt opcode pdb pickletools
	plistlib poplib posix profile pstats pty py_compile quopri sched shelve smtplib stringprep symtable syslog tkinter trace tracemalloc venv wave
	winreg wsgiref xmlrpc zipapp zipimport pytest _pytest typing_extensions _typeshed`)

// Each of these has the names of callables, or of the modules that hold them.
var (
	// makesConstant make a value that cannot be changed, and do nothing else.
	makesConstant = setOf(`abs all any bool bytes callable chr complex divmod float frozenset hasattr int isinstance issubclass len max min object ord
		pow range repr round str sum tuple type re.compile re.escape typing typing_extensions collections.namedtuple enum.auto logging.getLogger
		os.path os.fspath os.getenv os.environ.get pathlib.Path pathlib.PurePath platform sys.platform sys.version_info sys.intern math operator
		datetime decimal.Decimal fractions textwrap struct string pytest.mark pytest.param pytest.approx gettext.gettext django.utils.translation`)
	// makesValue make a value, and do nothing else.
	makesValue = setOf(`bytearray dict enumerate filter getattr iter list map next reversed set slice sorted super zip collections itertools
		functools.partial functools.reduce dataclasses.field weakref threading.Lock threading.RLock threading.local contextvars.ContextVar
		re json types copy pytest.raises pytest.warns pytest.StashKey contextlib.nullcontext contextlib.suppress`)
	// plainDecorators neither change anything nor read a docstring.
	plainDecorators = setOf(`property staticmethod classmethod abc typing typing_extensions functools.wraps functools.lru_cache functools.cache
		functools.cached_property functools.total_ordering contextlib.contextmanager contextlib.asynccontextmanager dataclasses.dataclass enum.unique
		pytest.mark pytest.fixture pytest.hookimpl unittest.skip unittest.skipIf unittest.skipUnless unittest.expectedFailure unittest.mock.patch`)
	// plainBases call no method of a derived class, apart from special ones and those in protocolMethods.
	plainBases = setOf(`abc typing typing_extensions`)
	// changesState are the builtins that can.
	changesState = setOf(`setattr delattr exec eval open print input __import__`)
	// keepsNoState change at most what they are given.
	keepsNoState = setOf(`setattr delattr exec eval ast bisect dataclasses enum fnmatch functools heapq importlib inspect keyword pprint sys._getframe unicodedata warnings.warn`)
)

// protocolMethods are those that the standard library calls on any object that it is given.
var protocolMethods = setOf(`add append clear close closed copy default detach encoding extend fileno filter flush get getvalue isatty items
	keys pop read read1 readable readinto readline readlines seek seekable send tell throw truncate update values writable write writelines
	acquire release buffer name mode utcoffset dst tzname find_spec create_module exec_module`)

// readsNotes are the names of the functions and attributes that give a docstring or annotations.
var readsNotes = setOf(`__doc__ __annotations__ __annotate__ getdoc help render_doc signature getfullargspec get_annotations get_type_hints testmod DocTestFinder DocTestSuite`)

// isAmong reports whether a dotted name, or one of the names that lead to it, is in a set.
func isAmong(dotted string, set map[string]bool) bool {
	for dotted != "" && !set[dotted] {
		dotted = dotted[:max(0, strings.LastIndexByte(dotted, '.'))]
	}
	return dotted != ""
}

func isSpecial(name string) bool {
	return len(name) > 4 && name[:2] == "__" && strings.HasSuffix(name, "__")
}

// isFoundByRunner reports whether pytest or unittest looks for a name in a module or a class.
func isFoundByRunner(name string) bool {
	for _, prefix := range []string{"pytest", "setup", "teardown", "setUp", "tearDown", "collect_ignore"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
