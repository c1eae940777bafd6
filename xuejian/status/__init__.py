"""The office's status page: workers, queues, failed jobs and mail."""
