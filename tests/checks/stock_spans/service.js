// Orders and payments in one program: Express, fetch and pg. README.md says what each operation does wrong.
const app = require("express")();
const pool = new (require("pg").Pool)({ connectionString: process.env.DATABASE });
const delayed = new Set();

const sql = async (text, ...values) => (await pool.query(text, values)).rows.map((row) => Object.values(row)[0]);

async function charge(item) {
  const url = `${process.env.PAYMENTS}/charges?item=${encodeURIComponent(item)}`;
  for (let attempt = 0; attempt < 6; attempt++) {
    const reply = await fetch(url, { method: "POST", signal: AbortSignal.timeout(1000) }).catch(() => null);
    await reply?.text();
    if (reply?.ok) return true;
  }
  return false;
}

app.get("/orders", async (_, reply) => {
  const orders = [];
  for (const id of await sql("SELECT id FROM orders")) {
    orders.push(...(await sql("SELECT row_to_json(orders) FROM orders WHERE id = $1", id)));
  }
  reply.json(orders);
});
app.post("/orders", async ({ query }, reply) => reply.status((await charge(query.item)) ? 201 : 502).json({}));
app.get("/charges", async (_, reply) => reply.json(await sql("SELECT row_to_json(charges) FROM charges")));
app.post("/charges", async ({ query: { item } }, reply) => {
  if (item === "down") return reply.status(503).json({});
  await sql(`INSERT INTO charges (item) VALUES ($1)${item === "slow-once" ? " ON CONFLICT DO NOTHING" : ""}`, item);
  if (item.startsWith("slow") && !delayed.has(item)) {
    delayed.add(item);
    await new Promise((wake) => setTimeout(wake, 1500));
  }
  reply.status(201).json({});
});
app.get("/notes", async (_, reply) => reply.json(await sql("SELECT row_to_json(notes) FROM notes")));
app.post("/notes", async ({ query }, reply) => {
  for (let copy = 0; copy < 2; copy++) await sql("INSERT INTO notes (item) VALUES ($1)", query.item);
  reply.status(201).json({});
});
app.listen(Number(process.env.PORT), "127.0.0.1");
