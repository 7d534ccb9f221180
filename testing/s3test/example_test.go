package s3test_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/testing/s3test"
)

func Example() {
	srv, err := s3test.Start(s3test.WithBucket("backups", s3test.Versioned)) // in a test: s3test.New(t, ...)
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()

	ctx, client := context.Background(), srv.Client()
	bucket, key := aws.String("backups"), aws.String("db")
	if _, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, Body: strings.NewReader("secret")}); err != nil {
		log.Fatal(err)
	}
	if _, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key}); err != nil {
		log.Fatal(err)
	}

	versions, err := srv.Versions("backups", "")
	if err != nil {
		log.Fatal(err)
	}
	for _, v := range versions {
		fmt.Printf("%s marker=%t %q\n", v.Key, v.DeleteMarker, v.Body)
	}
	fmt.Println(srv.Counts().Requests)
	// Output:
	// db marker=true ""
	// db marker=false "secret"
	// map[DeleteObject:1 PutObject:1]
}
