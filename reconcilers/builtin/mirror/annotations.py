"""Names reflector's annotations, and reads them as reflector does."""

from reconcilers.toolkit.objects import Obj, Ref, annotations_of, marked_owner

PREFIX = "reflector.v1.k8s.emberstack.com/"
ALLOWED = f"{PREFIX}reflection-allowed"
ALLOWED_NAMESPACES = f"{PREFIX}reflection-allowed-namespaces"
AUTO = f"{PREFIX}reflection-auto-enabled"
AUTO_NAMESPACES = f"{PREFIX}reflection-auto-namespaces"
REFLECTS = f"{PREFIX}reflects"
AUTO_REFLECTS = f"{PREFIX}auto-reflects"
REFLECTED_VERSION = f"{PREFIX}reflected-version"


def text_of(obj: Obj, key: str) -> str:
    return annotations_of(obj).get(key, "").strip()


def is_on(obj: Obj, key: str) -> bool:
    return text_of(obj, key).lower() == "true"


def is_source(obj: Obj) -> bool:
    """Tells whether an object allows reflection, and is no copy itself."""
    return is_on(obj, ALLOWED) and not text_of(obj, REFLECTS)


def is_pushed(obj: Obj) -> bool:
    """Tells whether an object is a copy that a source has pushed, through reflector or through us."""
    return bool(text_of(obj, REFLECTS)) and is_on(obj, AUTO_REFLECTS)


def is_reflectors_copy(obj: Obj) -> bool:
    """Tells whether an object is a pushed copy that no reconciler has taken over."""
    return is_pushed(obj) and not marked_owner(obj)


def is_pulling(obj: Obj) -> bool:
    """Tells whether an object is somebody's own, and asks for a source's data."""
    return bool(text_of(obj, REFLECTS)) and not is_on(obj, AUTO_REFLECTS)


def reflected_source(obj: Obj) -> Ref:
    """Gives the source that an object names, which need not exist."""
    namespace, _, name = text_of(obj, REFLECTS).partition("/")
    return Ref(obj["apiVersion"], obj["kind"], namespace.strip(), name.strip())
