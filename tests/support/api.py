"""Clients for the API."""

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from core.accounts.api_tokens import create_token
from tests.support.helpers import run_queued_jobs, to_csv


class ApiClient(Client):
    """A client with a new token of `owner`, and no session."""

    def __init__(self, owner, enforce_csrf_checks=True, **token_options):
        self.token = create_token(owner, None, **token_options)
        super().__init__(
            enforce_csrf_checks=enforce_csrf_checks,
            headers={"Authorization": f"Bearer {self.token}"},
        )

    def fetch_items(self, path, **query):
        response = self.get(f"/api/v1/{path}", query)
        assert response.status_code == 200, response.text
        return response.json()["items"]

    def post_file(self, kind, rows, **options):
        file = SimpleUploadedFile("file.csv", to_csv(rows))
        return self.post(f"/api/v1/importers/{kind}/uploads", options | {"file": file})

    def post_action(self, upload, action, **body):
        return self.post(f"/api/v1/uploads/{upload['id']}/{action}", body, "application/json")

    def complete_upload_job(self, response):
        """Run the job that `response` has queued, and return the upload's JSON."""
        assert response.status_code == 202, response.text
        run_queued_jobs()
        return self.get(f"/api/v1/uploads/{response.json()['id']}").json()


def get_error(response):
    return response.status_code, response.json()["code"]
