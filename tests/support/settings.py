"""The real settings, with a data directory that is thrown away and a broker that nobody reads."""

import atexit
import os
import shutil
import tempfile

from tests.support import stack

_folder = tempfile.mkdtemp(prefix="topoplan-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)

# The developer's own variables must not point the tests at a real database.
_variables = {"DATA_DIR": _folder, **stack.variables()}
for _name in [n for n in os.environ if n.startswith("TOPOPLAN_") and "_TEST_" not in n]:
    del os.environ[_name]
os.environ.update({f"TOPOPLAN_{name}": value for name, value in _variables.items()})

from dashboard.settings import *  # noqa: E402, F403

for _name in ("TOPOPLAN_DATABASE_URL", "TOPOPLAN_REDIS_URL"):
    os.environ.pop(_name, None)
if "DATABASE_URL" not in _variables:
    # A file, so that tests with threads meet the same locking as in production.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}  # noqa: F405
CELERY_BROKER_URL = "memory://localhost"
CELERY_BROKER_TRANSPORT_OPTIONS = {}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
