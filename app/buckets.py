"""S3 and compatible stores, for pictures and backups. boto3 reads credentials and endpoint from the AWS_ variables."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from howfar.analysis.messages import UserError
from howfar.analysis.progress import progress

PICTURES_VARIABLE = "HOWFAR_PICTURES_URL"
ADDRESS_LIFETIME_S = 600


def is_bucket(address: str) -> bool:
    return address.lower().startswith("s3:")


class Bucket:
    """A folder in a bucket."""

    def __init__(self, url: str) -> None:
        if not url.lower().startswith("s3://"):
            raise UserError(f"'{url}' should look like s3://BUCKET/FOLDER.")
        self.name, _, folder = url[len("s3://") :].partition("/")
        self.prefix = folder.strip("/") + "/" if folder.strip("/") else ""

    def __str__(self) -> str:
        return f"s3://{self.name}/{self.prefix}"

    def names(self) -> list[str]:
        with self._using() as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=self.prefix, Delimiter="/")
            return [each["Key"].removeprefix(self.prefix) for page in pages for each in page.get("Contents", [])]

    def upload(self, path: Path, name: str, **headers: str) -> None:
        with self._using() as s3:
            s3.upload_file(str(path), self.name, self.prefix + name, ExtraArgs=headers)

    def download(self, name: str, path: Path) -> None:
        with self._using() as s3:
            s3.download_file(self.name, self.prefix + name, str(path))

    def delete(self, name: str) -> None:
        with self._using() as s3:
            s3.delete_object(Bucket=self.name, Key=self.prefix + name)

    @cached_property
    def _s3(self) -> Any:
        import boto3
        from botocore.config import Config

        return boto3.Session().client("s3", config=Config(signature_version="s3v4"))

    @contextmanager
    def _using(self) -> Iterator[Any]:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield self._s3
        except (Boto3Error, BotoCoreError, ClientError, ValueError) as error:
            raise UserError(f"{self}: {error}. Check the address, and the AWS_ variables.") from None


class PictureBucket(Bucket):
    """The bucket stays private: each browser is sent to a signed address that soon lapses."""

    def stock(self, pictures: Mapping[str, Path]) -> int:
        """Upload the pictures, by checksum, that are not there yet, and count them."""
        there = set(self.names())
        missing = {f"{checksum}.png": path for checksum, path in pictures.items() if f"{checksum}.png" not in there}
        for name, path in progress(missing.items(), "Uploading pictures"):
            self.upload(path, name, ContentType="image/png")
        self._allow_browsers()
        return len(missing)

    @cached_property
    def origin(self) -> str:
        address = urlsplit(self.address_of("any"))
        return f"{address.scheme}://{address.netloc}"

    def address_of(self, checksum: str) -> str:
        with self._using() as s3:
            wanted = {"Bucket": self.name, "Key": f"{self.prefix}{checksum}.png"}
            return str(s3.generate_presigned_url("get_object", wanted, ADDRESS_LIFETIME_S))

    def _allow_browsers(self) -> None:
        """Rules that the owner has set are left alone. If they shut a browser out, it asks the server instead."""
        from botocore.exceptions import ClientError

        try:
            self._s3.get_bucket_cors(Bucket=self.name)
        except ClientError as error:
            if error.response["Error"]["Code"] == "NoSuchCORSConfiguration":
                rules = {"CORSRules": [{"AllowedMethods": ["GET"], "AllowedOrigins": ["*"]}]}
                with suppress(ClientError):
                    self._s3.put_bucket_cors(Bucket=self.name, CORSConfiguration=rules)
