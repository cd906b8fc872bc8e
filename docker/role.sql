\getenv password POSTGRES_PASSWORD
CREATE ROLE shardline LOGIN PASSWORD :'password';
GRANT CREATE ON DATABASE app TO shardline;
