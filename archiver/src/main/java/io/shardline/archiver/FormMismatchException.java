package io.shardline.archiver;

/** A file stores a column in another type or form than the file that is being written. Only PostgreSQL can convert it. */
public final class FormMismatchException extends RuntimeException {
    private static final long serialVersionUID = 1;

    FormMismatchException(String column) {
        super("The column " + column + " is stored in another form");
    }
}
