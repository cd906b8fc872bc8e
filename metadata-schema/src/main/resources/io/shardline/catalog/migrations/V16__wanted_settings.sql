-- Every version of the settings that all nodes follow. The section is 'settings' or 'crontab'. No password is kept here.
CREATE TABLE shardline.settings_version (
    section      text NOT NULL,
    version      bigint NOT NULL,
    content      json NOT NULL,
    -- What the publishing file said. The content differs from it where that file was out of date.
    file_content json NOT NULL,
    source       text NOT NULL,
    published_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (section, version)
);

-- What each node's file said last, by which a file that was edited is told from one that is out of date.
CREATE TABLE shardline.settings_source (
    section      text NOT NULL,
    source       text NOT NULL,
    file_content json NOT NULL,
    -- The version that the file had caught up with when it last changed.
    version      bigint NOT NULL,
    PRIMARY KEY (section, source)
);
