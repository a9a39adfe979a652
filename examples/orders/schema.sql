CREATE TABLE IF NOT EXISTS products (sku text PRIMARY KEY, price numeric(8, 2) NOT NULL, stock integer CHECK (stock >= 0));
CREATE TABLE IF NOT EXISTS orders (reference text PRIMARY KEY, email text NOT NULL, total numeric(10, 2), state text);
CREATE TABLE IF NOT EXISTS outbox (id serial PRIMARY KEY, kind text NOT NULL, payload jsonb NOT NULL, due timestamptz DEFAULT now());

CREATE OR REPLACE FUNCTION wake_worker() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NOTIFY outbox;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER wake_worker AFTER INSERT ON outbox EXECUTE FUNCTION wake_worker();
