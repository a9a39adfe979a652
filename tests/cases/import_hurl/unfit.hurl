GET http://shop.test/?api_key=n0t-for-the-file
[Options]
aws-sigv4: aws:amz:eu-central-1:shop
HTTP/2 200
[Asserts]
certificate "Subject" == "CN=shop.test"
