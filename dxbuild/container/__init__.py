"""Read, edit and write DXIL containers, with no compiler.

Every build imports this package, so only the envelope and the digest are loaded here.
"""

from dxbuild.container.digest import DigestState, compute_digest, digest_state, sign
from dxbuild.container.envelope import Container, Part, is_preview

__all__ = ["Container", "DigestState", "Part", "compute_digest", "digest_state", "is_preview", "sign"]
