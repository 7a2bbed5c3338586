from ._manifest import find_file as find_file
from ._manifest import find_manifest as find_manifest
from ._manifest import read_manifest as read_manifest
from ._manifest import read_row as read_row
from ._manifest_table import Row as Row
from ._manifest_table import read_rows as read_rows
from ._milling import make_milling as make_milling
from ._read import read_recording as read_recording
