package dev.ratelimit.internal.outage;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.concurrent.TimeUnit.DAYS;

import dev.ratelimit.Algorithm;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.Warnings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/**
 * The files in which stopping instances leave their write-backs. Instances need no lock: a file appears whole, and a
 * write-back counts once however many of them send it. Not thread-safe.
 *
 * <p>A file is named for its store and for when its usage ends. It holds a format number, the store's digest, the
 * write-backs and a checksum.
 */
public final class SavedUsage {

    private static final int FORMAT = 1;
    private static final int FRAME_BYTES = 4 + 16 + 4;
    private static final int ENTRY_BYTES = 2 + 16 * 8;
    private static final long MAX_BYTES = 1L << 30;
    private static final Pattern NAME = Pattern.compile("(\\p{XDigit}{32})-(\\d{1,18})-[\\w-]+\\.usage");
    private static final Set<PosixFilePermission> OWNER_ONLY = PosixFilePermissions.fromString("rwx------");

    /** By their number in a file. */
    private static final List<Algorithm> ALGORITHMS = List.of(
            Algorithm.TOKEN_BUCKET,
            Algorithm.LEAKY_BUCKET,
            Algorithm.FIXED_WINDOW,
            Algorithm.SLIDING_WINDOW,
            Algorithm.QUOTA);

    private final List<Path> folders;
    private final Digest store;
    private final String storeName;
    private final Set<Path> loaded = new HashSet<>();
    private final Set<Path> unreadable = new HashSet<>();
    private final Warnings warnings = new Warnings(SavedUsage.class);

    /**
     * Files in a private folder under each of the parents.
     *
     * @param store tells this store from any other
     */
    public SavedUsage(List<Path> parents, Digest store) {
        String folder = "ratelimit-" + System.getProperty("user.name", "").replaceAll("\\W", "_");
        this.folders = parents.stream().map(parent -> parent.resolve(folder)).toList();
        this.store = store;
        this.storeName = store.hex();
    }

    /** Both get a copy: a reboot may empty the first, and a container may have no second or keep only the first. */
    public static List<Path> defaultParents() {
        Path home = Path.of(System.getProperty("user.home", "").replace("?", ""));
        return Stream.concat(
                        Stream.of(Path.of(System.getProperty("java.io.tmpdir"))),
                        home.isAbsolute() ? Stream.of(home.resolve(".local/state")) : Stream.empty())
                .toList();
    }

    /** Returns the files, of which there is at least one. */
    List<Path> save(List<WriteBack> usage) throws IOException {
        long until = usage.stream().mapToLong(WriteBack::until).max().orElseThrow();
        String name = storeName + "-" + until + "-" + UUID.randomUUID() + ".usage";
        byte[] content = encode(usage);
        List<Path> files = new ArrayList<>();
        List<String> failures = new ArrayList<>();
        for (Path folder : folders) {
            try {
                create(folder);
                checkPrivate(folder);
                Path part = Files.createTempFile(folder, null, null);
                try {
                    Files.write(part, content, StandardOpenOption.WRITE, StandardOpenOption.SYNC);
                    files.add(Files.move(part, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE));
                } finally {
                    Files.deleteIfExists(part);
                }
            } catch (IOException e) {
                failures.add(e.toString());
            }
        }
        if (files.isEmpty()) {
            throw new IOException(String.join("; ", failures));
        }
        return files;
    }

    /** Reads this store's files that are new, and deletes other stores' whose usage ended long ago. */
    void load(Consumer<WriteBack> taker) {
        for (Path folder : folders.stream().filter(Files::isDirectory).toList()) {
            try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
                for (Path file : files) {
                    Matcher name = NAME.matcher(file.getFileName().toString());
                    if (!name.matches() || loaded.contains(file)) {
                        continue;
                    }
                    if (name.group(1).equals(storeName) && !unreadable.contains(file)) {
                        checkPrivate(folder);
                        read(file, taker);
                    } else if (Long.parseLong(name.group(2)) < System.currentTimeMillis() - DAYS.toMillis(1)) {
                        checkPrivate(folder);
                        Files.deleteIfExists(file);
                    }
                }
            } catch (IOException | DirectoryIteratorException e) {
                warnings.once("Rate-limit usage that was saved in " + folder + " is not written back: " + e);
            }
        }
    }

    /** To be called once their usage has been written back, or saved anew. */
    void deleteLoaded() {
        loaded.removeIf(file -> file.toFile().delete() || Files.notExists(file));
    }

    private void read(Path file, Consumer<WriteBack> taker) {
        try {
            if (Files.size(file) > MAX_BYTES || !Files.isRegularFile(file, NOFOLLOW_LINKS)) {
                throw new IOException("it is not a file of ours");
            }
            decode(Files.readAllBytes(file)).forEach(taker);
            loaded.add(file);
        } catch (NoSuchFileException anotherInstanceWasQuicker) {
            loaded.add(file);
        } catch (IOException e) {
            unreadable.add(file);
            warnings.once("The rate-limit usage in " + file + " is not written back: " + e.getMessage());
        }
    }

    private byte[] encode(List<WriteBack> usage) {
        ByteBuffer bytes = ByteBuffer.allocate(FRAME_BYTES + usage.size() * ENTRY_BYTES);
        bytes.putInt(FORMAT).putLong(store.high()).putLong(store.low());
        for (WriteBack it : usage) {
            WriteBack.Target target = it.target();
            bytes.putLong(it.id());
            List.of(it.caller(), target.group(), target.identity())
                    .forEach(digest -> bytes.putLong(digest.high()).putLong(digest.low()));
            bytes.put((byte) ALGORITHMS.indexOf(target.algorithm()));
            List.of(target.size(), target.refill(), target.period(), target.periodStart())
                    .forEach(bytes::putLong);
            bytes.put((byte) (target.anchored() ? 1 : 0));
            List.of(it.until(), it.amount(), it.forced(), it.doubtful(), it.least())
                    .forEach(bytes::putLong);
        }
        return bytes.putInt(checksum(bytes.array())).array();
    }

    private List<WriteBack> decode(byte[] content) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(content);
        if (content.length % ENTRY_BYTES != FRAME_BYTES || bytes.getInt(content.length - 4) != checksum(content)) {
            throw new IOException("the file is damaged");
        }
        if (bytes.getInt() != FORMAT || !digest(bytes).equals(store)) {
            throw new IOException("it is of another store, or of a later release");
        }
        List<WriteBack> usage = new ArrayList<>();
        while (bytes.remaining() > ENTRY_BYTES) {
            usage.add(new WriteBack(
                    bytes.getLong(),
                    digest(bytes),
                    new WriteBack.Target(
                            digest(bytes),
                            digest(bytes),
                            ALGORITHMS.get(bytes.get()),
                            bytes.getLong(),
                            bytes.getLong(),
                            bytes.getLong(),
                            bytes.getLong(),
                            bytes.get() == 1),
                    bytes.getLong(),
                    bytes.getLong(),
                    bytes.getLong(),
                    bytes.getLong(),
                    bytes.getLong()));
        }
        return usage;
    }

    private static Digest digest(ByteBuffer bytes) {
        return new Digest(bytes.getLong(), bytes.getLong());
    }

    private static int checksum(byte[] content) {
        CRC32 crc = new CRC32();
        crc.update(content, 0, content.length - 4);
        return (int) crc.getValue();
    }

    private static void create(Path folder) throws IOException {
        Files.createDirectories(folder.toAbsolutePath().getParent());
        try {
            if (isPosix(folder)) {
                Files.createDirectory(folder, PosixFilePermissions.asFileAttribute(OWNER_ONLY));
            } else {
                Files.createDirectory(folder);
            }
        } catch (FileAlreadyExistsException exists) {
            // Whoever made it, it is checked next.
        }
    }

    /** Another user may have made the folder first. A new file shows who we are, also where the user has no name. */
    private static void checkPrivate(Path folder) throws IOException {
        boolean closed = Files.isDirectory(folder, NOFOLLOW_LINKS)
                && (!isPosix(folder) || OWNER_ONLY.containsAll(Files.getPosixFilePermissions(folder)));
        if (closed) {
            Path ours = Files.createTempFile(folder, null, null);
            try {
                closed = Files.getOwner(ours).equals(Files.getOwner(folder));
            } finally {
                Files.delete(ours);
            }
        }
        if (!closed) {
            throw new IOException(folder + " is not a folder for this user alone");
        }
    }

    private static boolean isPosix(Path folder) {
        return folder.getFileSystem().supportedFileAttributeViews().contains("posix");
    }
}
