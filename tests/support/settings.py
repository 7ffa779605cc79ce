"""The real settings, with a data directory that is thrown away and a broker that nobody reads."""

import atexit
import os
import shutil
import tempfile

os.environ["TOPOPLAN_DATA_DIR"] = _folder = tempfile.mkdtemp(prefix="topoplan-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)

from dashboard.settings import *  # noqa: E402, F403

# A file, so that tests with threads meet the same locking as in production.
DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/test.sqlite3"}  # noqa: F405
CELERY_BROKER_URL = "memory://"
CELERY_BROKER_TRANSPORT_OPTIONS = {}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
