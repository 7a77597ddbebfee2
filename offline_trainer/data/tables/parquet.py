"""Parquet files, through pyarrow."""

import io

from offline_trainer.data.options import ReadOptions
from offline_trainer.data.tables.extra import import_extra
from offline_trainer.data.tables.files import check_size
from offline_trainer.data.tables.frames import table_from_frame
from offline_trainer.data.tables.grid import IsHeader, check_shape
from offline_trainer.data.tables.table import Table
from runtime_plugin import SeqtuneError


def recognises(content: bytes) -> bool:
    return content.startswith(b"PAR1") and not content[4:5].isalnum()


def read(
    source: str, content: bytes, is_header: IsHeader | None, options: ReadOptions | None
) -> Table:
    parquet, arrow = import_extra(source, "pyarrow.parquet"), import_extra(source, "pyarrow")
    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        about = file.metadata
        check_shape(source, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(source, sum(group.total_byte_size for group in groups))
        frame = file.read().to_pandas()
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise SeqtuneError(f"{source}: the Parquet data is cut or damaged: {error}") from error
    return table_from_frame(source, frame)
