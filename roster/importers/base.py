"""What the importers of staff, students and classes have in common."""

from abc import abstractmethod

from core.campus.models import MANAGER_ROLES, User
from core.campus.services import lock_roster
from core.campus.signals import roster_changed
from core.uploads.identities import IdentityQuestionsForm
from core.uploads.importers import Importer, ImportResult, build_undo_scope_error
from core.uploads.models import Upload
from core.uploads.pipeline import serialize_messages
from roster.importers import undo
from roster.importers.changeset import affects_results
from roster.importers.context import ImportContext
from roster.parsers.records import ParsedRecords


class RosterImporter[R](Importer[ParsedRecords[R]]):
    roles = MANAGER_ROLES
    settings_form = IdentityQuestionsForm

    @abstractmethod
    def store_rows(self, rows: list[R], context: ImportContext) -> None: ...

    def store_contents(self, contents: ParsedRecords[R], upload: Upload) -> ImportResult:
        with lock_roster():
            context = ImportContext(upload)
            self.store_rows(contents.rows, context)
        subject_parts = [upload.options.get("term"), str(context.college or "")]
        context.result.subject = " ".join(filter(None, subject_parts))
        return context.result

    def check_undo_permission(self, upload: Upload, user: User) -> None:
        if user.is_office:
            return
        with lock_roster():  # held until the undo commits, so that no row changes college first
            if not (user.college_id and undo.is_within_college(upload, user.college_id)):
                raise build_undo_scope_error()

    def undo_import(self, upload: Upload) -> None:
        with lock_roster():
            upload.notes = serialize_messages(undo.undo_upload(upload))
            upload.save(update_fields=["notes"])

    def enqueue_follow_up(self, upload: Upload) -> None:
        if affects_results(upload.undo_data):
            roster_changed.send(Upload)
