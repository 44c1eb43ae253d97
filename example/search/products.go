package main

import (
	"context"
	"log"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/search"
)

// A Product is found by the words of its title, its brand and its price.
type Product struct {
	Title string  `redis:"title" search:"text"`
	Brand string  `redis:"brand" search:"tag"`
	Price float64 `redis:"price" search:"numeric,sortable"`
	Stock int     `redis:"stock"`
}

var catalog = map[string]Product{
	"1": {Title: "Trail running shoes", Brand: "Hill & Dale", Price: 89, Stock: 4},
	"2": {Title: "A road shoe, for runs in the rain", Brand: "Hill & Dale", Price: 59, Stock: 12},
	"3": {Title: "Carbon running shoes", Brand: "Hill & Dale", Price: 240, Stock: 1},
	"4": {Title: "Running shoes", Brand: "Hill", Price: 45, Stock: 30},
}

func findProducts(ctx context.Context, rdb redis.UniversalClient, name string, out *log.Logger) error {
	products, err := search.NewIndex[Product](ctx, rdb, name)
	if err != nil {
		return err
	}
	for id, product := range catalog {
		if err := products.Put(ctx, id, product); err != nil {
			return err
		}
	}

	wanted := search.And(search.Match("running shoes!"), search.Tag("brand", "Hill & Dale"), search.AtMost("price", 100))
	for hit, err := range products.Search(ctx, wanted, search.SortBy("price"), search.Limit(20)) {
		if err != nil {
			return err
		}
		out.Println(hit.ID, hit.Doc.Title, hit.Doc.Price)
	}
	return nil
}
