// Orders and payments in one program: net/http, otelhttp and otelsql. README.md says what each operation does wrong.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/XSAM/otelsql"
	_ "github.com/lib/pq"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/trace"
)

var (
	database *sql.DB
	client   http.Client
	delayed  sync.Map
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func query(r *http.Request, text string, values ...any) (found []string) {
	rows := must(database.QueryContext(r.Context(), text, values...))
	defer rows.Close()
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			panic(err)
		}
		found = append(found, value)
	}
	return found
}

// Prepared, since otelsql then gives the statement to two spans.
func insert(r *http.Request, text string) {
	statement := must(database.PrepareContext(r.Context(), text))
	defer statement.Close()
	must(statement.ExecContext(r.Context(), r.FormValue("item")))
}

func charge(r *http.Request) int {
	for range 6 {
		call := must(http.NewRequestWithContext(r.Context(), "POST", os.Getenv("PAYMENTS")+"/charges?"+r.URL.RawQuery, nil))
		if reply, err := client.Do(call); err == nil {
			reply.Body.Close()
			if reply.StatusCode == 201 {
				return 201
			}
		}
	}
	return 502
}

func pay(r *http.Request) int {
	item, text := r.FormValue("item"), "INSERT INTO charges (item) VALUES ($1)"
	if item == "down" {
		return 503
	} else if item == "slow-once" {
		text += " ON CONFLICT DO NOTHING"
	}
	insert(r, text)
	if _, was := delayed.Swap(item, true); !was && strings.HasPrefix(item, "slow") {
		time.Sleep(1500 * time.Millisecond)
	}
	return 201
}

func note(r *http.Request) int {
	for range 2 {
		insert(r, "INSERT INTO notes (item) VALUES ($1)")
	}
	return 201
}

func orders(r *http.Request) (found []string) {
	for _, id := range query(r, "SELECT id FROM orders") {
		found = append(found, query(r, "SELECT row_to_json(orders) FROM orders WHERE id = $1", id)...)
	}
	return found
}

func get(path string, rows func(*http.Request) []string) {
	http.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, "[%s]", strings.Join(rows(r), ","))
	})
}

func post(path string, status func(*http.Request) int) {
	http.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status(r))
		fmt.Fprint(w, "{}")
	})
}

func main() {
	otel.SetTracerProvider(trace.NewTracerProvider(trace.WithBatcher(must(otlptracehttp.New(context.Background())))))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	database = must(otelsql.Open("postgres", os.Getenv("DATABASE")))
	client = http.Client{Transport: otelhttp.NewTransport(nil), Timeout: time.Second}
	get("/orders", orders)
	get("/charges", func(r *http.Request) []string { return query(r, "SELECT row_to_json(charges) FROM charges") })
	get("/notes", func(r *http.Request) []string { return query(r, "SELECT row_to_json(notes) FROM notes") })
	post("/orders", charge)
	post("/charges", pay)
	post("/notes", note)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), otelhttp.NewHandler(http.DefaultServeMux, "serve")))
}
