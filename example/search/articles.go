package main

import (
	"context"
	"log"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/search"
)

// An Article is found by its meaning, which a model would give as some hundreds of numbers.
type Article struct {
	Title    string    `redis:"title"`
	Language string    `redis:"language" search:"tag"`
	Meaning  []float32 `redis:"meaning" search:"vector,dim=3"`
}

var library = map[string]Article{
	"1": {Title: "Sourdough", Language: "en", Meaning: []float32{1, 0.1, 0}},
	"2": {Title: "Sauerteig", Language: "de", Meaning: []float32{1, 0.1, 0}},
	"3": {Title: "Brewing", Language: "en", Meaning: []float32{0.6, 0.8, 0}},
	"4": {Title: "Orbits", Language: "en", Meaning: []float32{0, 0, 1}},
}

func findArticles(ctx context.Context, rdb redis.UniversalClient, name string, out *log.Logger) error {
	articles, err := search.NewIndex[Article](ctx, rdb, name)
	if err != nil {
		return err
	}
	for id, article := range library {
		if err := articles.Put(ctx, id, article); err != nil {
			return err
		}
	}

	question := []float32{1, 0, 0}
	for hit, err := range articles.Nearest(ctx, "meaning", question, 2, search.Tag("language", "en")) {
		if err != nil {
			return err
		}
		out.Printf("%s %.3f", hit.Doc.Title, hit.Distance)
	}
	return nil
}
