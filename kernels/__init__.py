"""Device code. This is the only package that imports Taichi, and importing the package alone does not."""

import os
import warnings

# Taichi reads these as it loads. Without the first, ti.init reports to Taichi's server.
os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "False"
# Since Python 3.12, a docstring of Taichi's draws a warning when it is first compiled.
warnings.filterwarnings("ignore", "invalid escape sequence", module=r".*taichi")
# These would override the chosen back end and the meaning of a bare number.
for _name in ("TI_ARCH", "TI_DEFAULT_FP", "TI_DEFAULT_IP"):
    os.environ.pop(_name, None)
