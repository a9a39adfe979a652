services: {db: {image: postgres}}
