"""For following a certificate to its roots. It takes a while to import, so do that only when there is one."""

from reconcilers.formats.chains import Roots, can_serve
