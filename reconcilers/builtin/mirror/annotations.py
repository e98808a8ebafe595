"""Names reflector's annotations, and reads them as reflector does."""

from reconcilers.toolkit.objects import REFLECTOR_PREFIX, Obj, Ref, annotations_of, marked_owner

ALLOWED = f"{REFLECTOR_PREFIX}reflection-allowed"
ALLOWED_NAMESPACES = f"{REFLECTOR_PREFIX}reflection-allowed-namespaces"
AUTO = f"{REFLECTOR_PREFIX}reflection-auto-enabled"
AUTO_NAMESPACES = f"{REFLECTOR_PREFIX}reflection-auto-namespaces"
REFLECTS = f"{REFLECTOR_PREFIX}reflects"
AUTO_REFLECTS = f"{REFLECTOR_PREFIX}auto-reflects"
REFLECTED_VERSION = f"{REFLECTOR_PREFIX}reflected-version"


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
