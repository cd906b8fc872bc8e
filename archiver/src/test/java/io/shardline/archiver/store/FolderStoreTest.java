package io.shardline.archiver.store;

class FolderStoreTest extends StoreContract {
    @Override
    Store connect() {
        return new FolderStore(folder.resolve("not/yet/there"));
    }
}
