"""Passes on to the built-in reconcilers what they need to follow a certificate to its roots.

This module takes a while to import, so import it only when there is a certificate to follow.
"""

from reconcilers.formats.chains import Roots, can_serve
