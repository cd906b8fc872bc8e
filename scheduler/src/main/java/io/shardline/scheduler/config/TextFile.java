package io.shardline.scheduler.config;

import io.shardline.support.ShardlineException.Kind;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Reads the small files that people write: the configuration, the crontab and secrets. */
public final class TextFile {
    private static final int LIMIT = 1 << 20;

    private TextFile() {}

    public static String read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LIMIT + 1);
            if (bytes.length > LIMIT) {
                throw Kind.BAD_INPUT.error(file + " is larger than 1 MB", "Check that it is the right file");
            }
            Reader reader = new UnicodeReader(new ByteArrayInputStream(bytes));
            StringWriter text = new StringWriter();
            reader.transferTo(text);
            return text.toString();
        } catch (NoSuchFileException e) {
            throw Kind.BAD_INPUT.error(file + " does not exist", "Create it, or correct its name");
        } catch (CharacterCodingException e) {
            throw Kind.BAD_INPUT.error(file + " is not in UTF-8", "Save it as UTF-8");
        } catch (IOException e) {
            throw Kind.BAD_INPUT.error("Cannot read " + file + ": " + e, "Check its name and permissions");
        }
    }
}
