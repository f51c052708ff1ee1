/* A new SQLite database that is filled in one go. After a failure, calls do nothing. */
#ifndef LAUNCHER_EXPORT_DATABASE_H
#define LAUNCHER_EXPORT_DATABASE_H

#include "common/base/util.h"

struct statement;

struct database {
	struct sqlite3 *handle;
	struct statement *statement; /* whose row is being made */
	int column;
	char error[256]; /* the first */
};

bool database_library_loads(void);
void database_open(struct database *database, const char *path);
/* False if anything failed. Statements must have been freed. */
bool database_close(struct database *database);
void database_run(struct database *database, const char *sql);

struct statement *database_prepare(struct database *database, const char *sql);
void database_free(struct statement *statement);
/* A row is its values in order, between these two. */
void database_begin_row(struct database *database, struct statement *statement);
void database_end_row(struct database *database);
void database_int(struct database *database, int64_t value);
void database_int_if(struct database *database, bool is_known, int64_t value);
void database_real(struct database *database, double value);
void database_text(struct database *database, const char *text); /* NULL for none */

#endif
