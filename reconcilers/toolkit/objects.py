"""Passes on to the built-in reconcilers what they need to look at objects, build them, and read their marks."""

from reconcilers.formats.manifests import Excerpt, Manifest, Places, Written
from reconcilers.formats.nesting import may_have_been_capped
from reconcilers.kube.kinds import rightly_spelled
from reconcilers.model.definitions import resources_defined_by
from reconcilers.model.field_patterns import FieldPattern, Items
from reconcilers.model.fields import Field, field_name
from reconcilers.model.listing import Listing, weight
from reconcilers.model.names import (
    MAX_DATA,
    MAX_LABEL,
    MAX_NAME,
    annotation_key,
    label_key,
    label_value,
    matches_any,
    namespace_name,
    object_name,
    path_segment,
)
from reconcilers.model.objects import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    CRD,
    NAMESPACE,
    RBAC,
    RESTARTED_AT,
    ROLE,
    ROLE_BINDING,
    SECRET,
    SYSTEM_NAMESPACES,
    Kind,
    Obj,
    Redacted,
    Ref,
    Resource,
    annotations_of,
    as_text,
    data_keys,
    data_value,
    dig,
    holds_data,
    is_deleting,
    labels_of,
    name_of,
    namespace_of,
    new,
    owner_reference,
    owners_of,
    timestamp,
)
from reconcilers.model.ownership import (
    INPUTS,
    LAST_APPLIED,
    MANAGER,
    OWNER,
    PAUSED,
    REFLECTOR_PREFIX,
    RESTART,
    SHARE_WITH,
    SOURCE_CLUSTER,
    SOURCE_KINDS,
    claimant,
    is_mark,
    is_paused,
    kind_mark,
    marked_owner,
    origin_of,
    rules_of,
    source_kind,
    source_mark,
    source_of,
)
from reconcilers.model.selectors import OPERATORS, Requirement, Selector, named
from reconcilers.model.shapes import check_shape
from reconcilers.plan.adoption import must_be_ours
from reconcilers.plan.any_kind.content import without_server_fields
from reconcilers.plan.any_kind.managers import has_foreign_fields
from reconcilers.plan.deletion import Deletion, deletion_if_created_once, recorded_deletion, strictest, usual_deletion
from reconcilers.plan.diff import Edit, merge_patch, same
from reconcilers.plan.exact import as_key, differences, has_fields, identical
from reconcilers.plan.order import Prerequisites
from reconcilers.plan.rbac import ACCESS_FIELDS, SubjectKey, is_binding, is_rbac, role_of, subject_key, subject_keys
from reconcilers.toolkit.statuses import entry_of, with_entry
